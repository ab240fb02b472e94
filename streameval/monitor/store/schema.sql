-- Version 2. Panes are numbered as calendar.py says, and layout.py names the codes used here.

-- The fields of settings.Settings, with the thresholds over time and the labels.
CREATE TABLE settings (json TEXT NOT NULL);

-- Each sender that has lost events has one of its own, "dropped by NAME". A count of trouble has
-- beside it the wall time at which it last grew, "NAME at".
CREATE TABLE counters (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;

-- The totals are those of panes that `retain` has removed. `backfill_matched` is the wall time at
-- which a label last matched a row that was `label_wait` old on arrival.
CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    predictions INTEGER NOT NULL DEFAULT 0,
    labelled INTEGER NOT NULL DEFAULT 0,
    backfill_matched REAL NOT NULL DEFAULT 0
);

-- `tag` is a place in `slice_by`. The first ids are each tag's "(other)".
CREATE TABLE tag_values (id INTEGER PRIMARY KEY, tag INTEGER NOT NULL, value TEXT NOT NULL, UNIQUE (tag, value));

-- The cells that a model has had in a day, for one cut; see cells.py. `keys` are sorted 64-bit
-- numbers, and `pooled` counts the rows that found no room.
CREATE TABLE cells (
    model INTEGER NOT NULL,
    day INTEGER NOT NULL,
    cut INTEGER NOT NULL,
    pooled INTEGER NOT NULL,
    keys BLOB NOT NULL,
    UNIQUE (model, day, cut)
);

-- `value` is the id of a tag's value, or 0 for all of the model's predictions.
CREATE TABLE traffic (
    model INTEGER,
    value INTEGER,
    predictions INTEGER NOT NULL,
    newest REAL NOT NULL,
    PRIMARY KEY (model, value)
) WITHOUT ROWID;

-- An id is never used again, since the index of ids outlives a pane. `length` is 1, or a day's
-- panes once they are rolled up. `stored` is the wall time of the last prediction's arrival.
-- `stage` is 0 while the pane takes events, 1 once it is closed to them, and 2 once its rows are
-- gone. `strays` counts scores outside 0 to 1 where no threshold is named. All its rows have the
-- first `tags` of `slice_by`. It is `approximate` if its threshold changed after it was rounded.
CREATE TABLE panes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    start INTEGER NOT NULL,
    model INTEGER NOT NULL,
    length INTEGER NOT NULL DEFAULT 1,
    predictions INTEGER NOT NULL,
    labelled INTEGER NOT NULL DEFAULT 0,
    unknown INTEGER NOT NULL DEFAULT 0,
    newest REAL NOT NULL,
    stored REAL NOT NULL,
    stage INTEGER NOT NULL DEFAULT 0,
    lateness INTEGER NOT NULL DEFAULT 0,
    hold INTEGER NOT NULL DEFAULT 0,
    strays INTEGER NOT NULL DEFAULT 0,
    tags INTEGER NOT NULL,
    approximate INTEGER NOT NULL DEFAULT 0,
    UNIQUE (start, model)
);
CREATE INDEX held_panes ON panes (hold, start) WHERE hold > 0;
CREATE INDEX panes_with_strays ON panes (model, start) WHERE strays > 0;

-- `row` is (pane's id << 32) + a serial number, so a pane's rows lie together with no index.
-- `record` is laid out as layout.record_type.
CREATE TABLE predictions (
    row INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    model INTEGER NOT NULL,
    record BLOB NOT NULL
);

-- `hash` is the CRC-32 of an id in UTF-8, and `level` is 0 while it is recent; see index.py.
CREATE TABLE IF NOT EXISTS ids (level INTEGER, hash INTEGER, row INTEGER, PRIMARY KEY (level, hash, row)) WITHOUT ROWID;

CREATE TABLE labels (row INTEGER PRIMARY KEY, mark INTEGER NOT NULL);
CREATE TABLE waiting (id TEXT PRIMARY KEY, mark INTEGER NOT NULL, stored REAL NOT NULL) WITHOUT ROWID;
CREATE INDEX waiting_by_age ON waiting (mark);

-- A node's value is its states plus its tail. `born`, `changed`, `spoiled` and `built` are ticks,
-- the serial numbers of writes. While spoiled > built, the value must be recounted. `born` and
-- `rewrites` tell a builder whether another has been at the node since it looked. The states are
-- by `depth`, of the first `width` tags. The tail is long once it has `allowance` more rows than
-- usual. `summary` has a pane's figures as they were when it was built.
CREATE TABLE nodes (
    node INTEGER PRIMARY KEY,
    born INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    spoiled INTEGER NOT NULL,
    built INTEGER NOT NULL DEFAULT 0,
    rewrites INTEGER NOT NULL DEFAULT 0,
    tail_rows INTEGER NOT NULL DEFAULT 0,
    tail_chunks INTEGER NOT NULL DEFAULT 0,
    allowance INTEGER NOT NULL DEFAULT 0,
    depth INTEGER NOT NULL DEFAULT 2,
    width INTEGER NOT NULL DEFAULT 0,
    summary BLOB
);

-- `cell` has the ids of the cut's values, as 32-bit numbers. `n`, `weight` and `flagged` repeat
-- what `state` holds, to be summed without decoding it. results.py gives its format.
CREATE TABLE states (
    node INTEGER NOT NULL,
    cut INTEGER NOT NULL,
    cell BLOB NOT NULL,
    n INTEGER NOT NULL,
    weight REAL NOT NULL,
    flagged REAL,
    state BLOB NOT NULL,
    UNIQUE (node, cut, cell)
);

-- `records` are as layout.pack_records gives them.
CREATE TABLE tails (
    node INTEGER NOT NULL,
    tick INTEGER NOT NULL,
    n INTEGER NOT NULL,
    records BLOB NOT NULL,
    UNIQUE (node, tick)
);

CREATE TABLE alerts (key TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;
