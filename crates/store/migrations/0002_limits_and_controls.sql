-- JSON. A key from before has the defaults.
ALTER TABLE client_keys ADD COLUMN limits TEXT NOT NULL DEFAULT '{}';

-- The change that last touched it, so that a gateway reads only what is new.
ALTER TABLE client_keys ADD COLUMN revision BIGINT NOT NULL DEFAULT 1;
CREATE INDEX client_keys_by_revision ON client_keys (revision);

CREATE TABLE overrides (
    id TEXT PRIMARY KEY,
    terms TEXT NOT NULL, -- JSON
    created_at TEXT NOT NULL,
    ended_at TEXT
);

CREATE TABLE pauses (
    what TEXT PRIMARY KEY -- JSON
);

CREATE TABLE idempotency_keys (
    key_hash BLOB PRIMARY KEY,
    request_hash BLOB NOT NULL,
    request_id TEXT NOT NULL,
    expires_at TEXT NOT NULL
);

CREATE INDEX idempotency_keys_by_expiry ON idempotency_keys (expires_at);
