-- The change that last put it in force. A destroyed secret leaves an empty `sealed`.
ALTER TABLE credentials ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;

ALTER TABLE client_keys ADD COLUMN former_hash BLOB;
ALTER TABLE client_keys ADD COLUMN former_until TEXT;

CREATE TABLE signing_keys (
    version BIGINT PRIMARY KEY,
    public TEXT NOT NULL, -- JSON
    sealed BLOB NOT NULL
);
