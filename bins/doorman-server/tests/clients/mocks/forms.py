"""Reads the multipart form of an upload."""

from email import message_from_bytes, policy
from email.message import Message

from mocks.model import Json, require


def read_form(headers: Message, body: bytes) -> Json:
    require(headers.get_content_type() == "multipart/form-data", "the body is not a form")
    head = f"content-type: {headers['content-type']}\r\n\r\n".encode()
    form = message_from_bytes(head + body, policy=policy.HTTP)
    require(not form.defects, f"the form is broken: {form.defects}")
    fields: Json = {}
    for part in form.iter_parts():
        name = str(part.get_param("name", header="content-disposition"))
        content = part.get_payload(decode=True)
        assert isinstance(content, bytes)
        require(name not in fields, f"{name} is given twice")
        filename = part.get_filename()
        fields[name] = (filename, content) if filename else content.decode()
    return fields
