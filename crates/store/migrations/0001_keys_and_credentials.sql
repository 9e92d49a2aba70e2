CREATE TABLE data_keys (
    purpose TEXT PRIMARY KEY,
    wrapped BLOB NOT NULL
);

CREATE TABLE credentials (
    name TEXT NOT NULL,
    version BIGINT NOT NULL,
    sealed BLOB NOT NULL,
    created_at TEXT NOT NULL,
    PRIMARY KEY (name, version)
);

CREATE TABLE client_keys (
    id TEXT PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    name TEXT,
    modules TEXT NOT NULL, -- a JSON array
    workflows TEXT NOT NULL, -- a JSON array
    end_user TEXT,
    created_at TEXT NOT NULL,
    revoked_at TEXT
);

-- The outbox: each change waits here, from its own transaction, until it is in the ledger.
CREATE TABLE changes (
    revision INTEGER PRIMARY KEY AUTOINCREMENT,
    change_id TEXT NOT NULL UNIQUE,
    entry TEXT NOT NULL, -- the JSON of its ledger entry's fields
    recorded BOOLEAN NOT NULL DEFAULT FALSE
);

CREATE INDEX unrecorded_changes ON changes (revision) WHERE NOT recorded;
