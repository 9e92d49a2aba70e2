CREATE TABLE machine_orders (
    upstream TEXT PRIMARY KEY,
    terms TEXT NOT NULL, -- JSON
    revision BIGINT NOT NULL
);

-- One row: how often the gateway has been asked for its status, and its last answer.
CREATE TABLE status (
    asked BIGINT NOT NULL,
    answered BIGINT NOT NULL,
    answer TEXT NOT NULL -- JSON
);

INSERT INTO status VALUES (0, 0, '');
