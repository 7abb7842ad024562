-- Usage by day, and webhooks with their deliveries. It only adds tables.

-- A `day` is its start in UTC. A day on which nothing happened has no row, and stores what the one before did.
CREATE TABLE usage_day (
    tenant_id integer NOT NULL,
    day bigint NOT NULL,
    items bigint,  -- as last measured; null until then
    bytes bigint,
    model_tokens bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (tenant_id, day)
);
CALL protect('usage_day');

INSERT INTO usage_day (tenant_id, day, items, bytes)
SELECT tenant_id, (SELECT now_ms() / 86400000 * 86400000),
       coalesce(sum((usage -> 'items')::bigint), 0), coalesce(sum((usage -> 'bytes')::bigint), 0)
FROM space WHERE name IS NOT NULL GROUP BY tenant_id;

-- Each process saves its own totals, so that saving them twice counts nothing twice.
CREATE TABLE request_count (
    tenant_id integer NOT NULL,
    day bigint NOT NULL,
    action text NOT NULL,
    meter uuid NOT NULL,  -- the process
    requests bigint NOT NULL,
    PRIMARY KEY (tenant_id, day, action, meter)
);
CALL protect('request_count');

-- Its secret is derived from its id and the hash key, and is stored nowhere.
CREATE TABLE webhook (
    tenant_id integer NOT NULL,
    webhook_id uuid NOT NULL,
    url text NOT NULL,
    events text[] NOT NULL,
    spaces text[],  -- null means all
    job_id bigint NOT NULL,  -- the one job that makes its deliveries, and sleeps between them
    created_at bigint NOT NULL DEFAULT now_ms(),
    PRIMARY KEY (tenant_id, webhook_id)
);
CALL protect('webhook');

-- One event for one webhook. It names spaces and branches, and holds no content.
CREATE TABLE delivery (
    tenant_id integer NOT NULL,
    webhook_id uuid NOT NULL,
    created_at bigint NOT NULL,
    delivery_id uuid NOT NULL,
    space_id integer,
    event jsonb NOT NULL,
    phase text NOT NULL DEFAULT 'pending' CHECK (phase IN ('pending', 'succeeded', 'failed')),
    run_at bigint NOT NULL,  -- when the next attempt is due
    attempts integer NOT NULL DEFAULT 0,
    attempted_at bigint,
    status integer,
    error text,
    PRIMARY KEY (webhook_id, created_at, delivery_id, tenant_id)
);
CREATE INDEX delivery_by_due_time ON delivery (webhook_id, run_at, tenant_id) WHERE phase = 'pending';
CREATE INDEX ended_delivery ON delivery (webhook_id, created_at, tenant_id) WHERE phase <> 'pending';
CREATE INDEX delivery_by_space ON delivery (space_id, tenant_id) WHERE space_id IS NOT NULL;
CALL protect('delivery');
