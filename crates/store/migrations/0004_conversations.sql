-- The placeholders of conversations that a provider holds, sealed for their module.
CREATE TABLE placeholder_tables (
    id BLOB PRIMARY KEY,
    sealed BLOB NOT NULL,
    expires_at TEXT NOT NULL
);

CREATE INDEX placeholder_tables_by_expiry ON placeholder_tables (expires_at);
