"""Verifies a ledger or an export. Written from docs/ledger-format.md alone.

Prints {"entries": N} if it verifies. If not, prints the reason and exits with status 3.
"""

import argparse
import gzip
import json
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from blake3 import blake3
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

Object = dict[str, Any]
Tree = dict[tuple[int, int], bytes]  # The known roots of E[a:b], by (a, b).

NODE_KEY = b"doorman ledger v1 merkle node   "
TEXT = rb'"(?:[^"\\]|\\.)*"'
ENTRY = re.compile(
    rb'\{"v":1,"node":%b,"seq":[1-9][0-9]*,"timestamp":%b,"entry_type":%b(?:,.*)?'
    rb',"prev":"[0-9a-f]{64}","hash":"[0-9a-f]{64}"\}' % (TEXT, TEXT, TEXT)
)


class Invalid(Exception):
    """The input does not verify."""


def need(holds: object, reason: str) -> None:
    if not holds:
        raise Invalid(reason)


def field(item: Any, name: str, kind: type) -> Any:
    need(type(item) is dict and type(item.get(name)) is kind, f"{name} is missing or malformed")
    return item[name]


def unhex(text: Any, size: int = 32) -> bytes:
    need(type(text) is str and re.fullmatch("[0-9a-f]{2}" * size, text), f"bad hex {text!r}")
    return bytes.fromhex(text)


def unique(pairs: list[tuple[str, Any]]) -> Object:
    # Readers differ on which of two fields of one name counts.
    need(len(dict(pairs)) == len(pairs), "a field is repeated")
    return dict(pairs)


def parse(line: bytes) -> Any:
    try:
        return json.loads(line.decode(), object_pairs_hook=unique)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"not JSON ({error}): {line[:60]!r}") from error


def sealed(line: bytes) -> bool:
    return bool(ENTRY.fullmatch(line)) and blake3(line[:-75]).hexdigest().encode() == line[-66:-2]


def entry(line: bytes) -> Any:
    need(sealed(line), f"not an entry that matches its hash: {line[:60]!r}")
    return parse(line)


def root(tree: Tree, a: int, b: int) -> bytes:
    if a == b:
        return bytes(32)
    if (a, b) not in tree:
        need(b - a > 1, f"entry {b} is not here")
        middle = a + (1 << (b - a - 1).bit_length() - 1)
        tree[a, b] = blake3(root(tree, a, middle) + root(tree, middle, b), key=NODE_KEY).digest()
    return tree[a, b]


def peaks(item: Object, a: int, b: int) -> Tree:
    """The item's peaks, taken as those of E[a:b]."""
    spans = []
    while a < b:
        k = 1 << (b - a).bit_length() - 1
        while a % k:
            k //= 2
        spans.append((a, a + k))
        a += k
    listed = field(item, "peaks", list)
    need(len(listed) == len(spans), f"the wrong number of peaks up to entry {b}")
    return dict(zip(spans, map(unhex, listed)))


def check_signature(key: Any, signature: Any, message: str) -> None:
    try:
        public = Ed25519PublicKey.from_public_bytes(unhex(key))
        public.verify(unhex(signature, 64), message.encode())
    except (InvalidSignature, ValueError) as error:
        raise Invalid(f"a bad signature over {message!r}") from error


def check_checkpoint(item: Object, tree: Tree, count: int) -> int:
    size: int = field(item, "size", int)
    need(0 <= size <= count, f"a checkpoint covers {size} entries, but there are {count}")
    signed = [field(item, name, str) for name in ("root", "timestamp", "node")]
    statement = "\n".join(["doorman checkpoint v1", str(size), *signed])
    check_signature(item.get("public_key"), item.get("signature"), statement)
    need(root(tree, 0, size) == unhex(item["root"]), f"the root of {size} entries differs")
    return size


def endorsed_keys(item: Object) -> list[str]:
    listed = field(item, "keys", list)
    keys = [unhex(field(each, "public_key", str)).hex() for each in listed]
    for before, key, each in zip(keys, keys[1:], listed[1:]):
        check_signature(before, each.get("endorsement"), f"doorman handover v1\n{key}")
    need(keys[-1:] == [item.get("public_key")], "keys does not end in public_key")
    return keys


def entries(folder: Path) -> Iterator[tuple[bool, Object]]:
    """Each entry of a ledger, after whether it is the first of its file."""
    days: dict[str, bytes] = {}
    for path in sorted(folder.iterdir()):  # A day's plain file sorts before its compressed one.
        day = re.fullmatch(r"([0-9]{4}-[0-9]{2}-[0-9]{2})\.jsonl(\.gz)?", path.name)
        if day and day[1] not in days:
            data = gzip.decompress(path.read_bytes()) if day[2] else path.read_bytes()
            if data:
                days[day[1]] = data
    for name, data in days.items():
        *lines, part = data.split(b"\n")
        need(not part or name == max(days), f"{name} ends in part of a line")
        need(not sealed(part[:-1]), "the last line feed was changed")
        yield from ((index == 0, entry(line)) for index, line in enumerate(lines))


def verify_ledger(folder: Path, trusted: str, against: Path | None) -> int:
    tree: Tree = {}
    keys: list[str] = []
    moves: list[int] = []
    count = covered = missing = 0
    prev = "0" * 64
    for first, item in entries(folder):
        seq, kind = item["seq"], item["entry_type"]
        if first:
            opens = kind == "checkpoint" and item.get("size") == seq - 1 and "keys" in item
            need(opens and (seq == 1 or "peaks" in item), f"entry {seq} cannot begin a file")
        if count == 0 and seq > 1:
            count = missing = seq - 1
            prev, tree = item["prev"], peaks(item, 0, missing)
        need(seq == count + 1 and item["prev"] == prev, f"entry {seq} does not follow {count}")
        if kind == "checkpoint":
            size = check_checkpoint(item, tree, count)
            need(size >= covered and seq - size <= 2**20 + 1, f"checkpoint {seq} covers too few")
            covered = size
            if "peaks" in item:
                for (a, b), peak in peaks(item, 0, size).items():
                    need(peak == root(tree, a, b), f"checkpoint {seq} has a wrong peak")
            if "keys" in item:
                earlier, keys = keys, endorsed_keys(item)
                need(keys[: len(earlier)] == earlier, f"checkpoint {seq} changes earlier keys")
            need(item["public_key"] == keys[-1], f"checkpoint {seq} is not by the newest key")
        moved = item.get("moved_through_seq")
        if kind == "admin" and type(moved) is int and moved >= missing:
            moves.append(seq)
        tree[count, seq] = unhex(item["hash"])
        count, prev = seq, item["hash"]
    need(count, "there are no entries")
    need(trusted in keys, "the trusted key is not among the ledger's keys")
    need(not missing or (moves and moves[0] <= covered), f"no signed move of {missing} entries")
    if against:
        kept = [entry(line) for line in against.read_bytes().splitlines() if line]
        need(kept, f"{against} holds no checkpoint")
        for item in kept:
            need(item["entry_type"] == "checkpoint", "a kept line is not a checkpoint")
            need(field(item, "size", int) >= missing, "a kept checkpoint needs the moved days")
            check_checkpoint(item, tree, count)
    return count


def verify_export(path: Path, trusted: str) -> int:
    *lines, last = path.read_bytes().removesuffix(b"\n").split(b"\n")
    tree: Tree = {}
    count = shown = 0
    for line in lines:
        item = parse(line)
        if type(item) is dict and item.get("proof") == "omitted":
            through = field(item, "through_seq", int)
            need(count <= through < 2**64, f"cannot omit from {count} through {through}")
            tree.update(peaks(item, count, through))
            count = through
        else:
            need(entry(line)["seq"] == count + 1, f"entry {count + 1} was expected")
            tree[count, count + 1] = unhex(item["hash"])
            count, shown = count + 1, shown + 1
    item = parse(last)
    need(field(item, "proof", str) == "checkpoint", "the last line is not a checkpoint")
    need(field(item, "v", int) == 1, "the version is not 1")
    need(check_checkpoint(item, tree, count) == count, "the checkpoint leaves entries out")
    need(trusted in endorsed_keys(item), "the trusted key is not among the export's keys")
    return shown


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--ledger", type=Path, metavar="DIR")
    source.add_argument("--export", type=Path, metavar="FILE")
    parser.add_argument("--key", required=True, help="64 hex digits, or a file that holds them")
    parser.add_argument("--against", type=Path, metavar="FILE", help="checkpoints kept elsewhere")
    args = parser.parse_args()
    if args.export and args.against:
        parser.error("--against needs --ledger")
    try:
        key = args.key
        if not re.fullmatch("[0-9a-fA-F]{64}", key):
            key = Path(key).read_text(errors="replace").strip()
        key = unhex(key.lower()).hex()
        if args.ledger:
            count = verify_ledger(args.ledger, key, args.against)
        else:
            count = verify_export(args.export, key)
    except (Invalid, OSError, EOFError, zlib.error) as error:  # A damaged gzip raises the last 3.
        print(error, file=sys.stderr)
        return 3
    print(json.dumps({"entries": count}))
    return 0


if __name__ == "__main__":
    sys.exit(main())
