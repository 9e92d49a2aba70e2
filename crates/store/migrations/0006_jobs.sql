-- Times here are milliseconds since 1970, and ids sort by age.
CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    module TEXT NOT NULL,
    lane TEXT NOT NULL,
    batch_id TEXT,
    label BLOB NOT NULL, -- sealed
    about TEXT NOT NULL, -- JSON
    created_at BIGINT NOT NULL,
    patience BIGINT NOT NULL, -- what a retry is given
    deadline BIGINT NOT NULL,
    announce_at BIGINT,
    is_cancelling BOOLEAN NOT NULL DEFAULT FALSE,
    state TEXT NOT NULL DEFAULT 'queued',
    failures BIGINT NOT NULL DEFAULT 0,
    due_at BIGINT NOT NULL,
    ended_at BIGINT,
    wave_id TEXT,
    request_id TEXT NOT NULL,
    cost_usd TEXT NOT NULL DEFAULT '0',
    note TEXT,
    record TEXT -- JSON
);

CREATE INDEX queued_jobs ON jobs (lane, id, due_at) WHERE state = 'queued';
CREATE INDEX running_jobs ON jobs (is_cancelling, id) WHERE state = 'running';
CREATE INDEX jobs_by_batch ON jobs (batch_id, state, id) WHERE batch_id IS NOT NULL;
CREATE INDEX jobs_by_wave ON jobs (wave_id, id) WHERE wave_id IS NOT NULL;
CREATE INDEX lone_jobs ON jobs (id) WHERE batch_id IS NULL;
CREATE INDEX lone_jobs_by_module ON jobs (module, id) WHERE batch_id IS NULL;
CREATE INDEX lone_jobs_by_end ON jobs (ended_at) WHERE batch_id IS NULL AND ended_at IS NOT NULL;
CREATE INDEX unannounced_jobs ON jobs (announce_at) WHERE announce_at IS NOT NULL AND ended_at IS NOT NULL;

-- Apart from `jobs`, since a row is written whole at each change.
CREATE TABLE job_parts (
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    part TEXT NOT NULL,
    bytes BIGINT NOT NULL,
    sealed BLOB NOT NULL,
    PRIMARY KEY (job_id, part)
);

CREATE TABLE waves (
    id TEXT PRIMARY KEY,
    terms TEXT NOT NULL -- JSON
);

CREATE TABLE batches (
    id TEXT PRIMARY KEY,
    module TEXT NOT NULL,
    state TEXT NOT NULL,
    details BLOB NOT NULL, -- sealed
    created_at BIGINT NOT NULL,
    deadline BIGINT NOT NULL,
    cancelling_at BIGINT,
    ended_at BIGINT,
    keep BIGINT NOT NULL,
    expires_at BIGINT,
    announce_at BIGINT,
    output_file_id TEXT,
    error_file_id TEXT
);

CREATE INDEX batches_by_module ON batches (module, id);
CREATE INDEX batches_by_state ON batches (state);
CREATE INDEX batches_by_expiry ON batches (expires_at);
CREATE INDEX unannounced_batches ON batches (announce_at) WHERE announce_at IS NOT NULL;

CREATE TABLE files (
    id TEXT PRIMARY KEY,
    module TEXT NOT NULL,
    name BLOB NOT NULL, -- sealed
    bytes BIGINT NOT NULL,
    source TEXT NOT NULL,
    batch_id TEXT REFERENCES batches ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE INDEX files_by_module ON files (module, id);
CREATE INDEX files_by_batch ON files (batch_id);
CREATE INDEX files_by_expiry ON files (expires_at);

CREATE TABLE file_chunks (
    file_id TEXT NOT NULL REFERENCES files ON DELETE CASCADE,
    number BIGINT NOT NULL,
    sealed BLOB NOT NULL,
    PRIMARY KEY (file_id, number)
);
