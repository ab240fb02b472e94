-- Version 2. A pane's `start` is its first second divided by the step.

CREATE TABLE settings (json TEXT NOT NULL);

-- Each sender that has lost events has one of its own, "dropped by NAME". A count of trouble has
-- beside it the wall time at which it last grew, "NAME at".
CREATE TABLE counters (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;

-- The totals are those of panes that `retain` has removed. `backfill_matched` is the wall time at
-- which a label last matched a row that was `label_wait` old on arrival.
CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    threshold REAL,
    predictions INTEGER NOT NULL DEFAULT 0,
    labelled INTEGER NOT NULL DEFAULT 0,
    backfill_matched REAL NOT NULL DEFAULT 0
);

-- One row for each combination of tag values: a JSON array in the order of `slice_by`.
CREATE TABLE slices (id INTEGER PRIMARY KEY, tags TEXT NOT NULL UNIQUE);

CREATE TABLE traffic (
    model INTEGER,
    slice INTEGER,
    predictions INTEGER NOT NULL,
    newest REAL NOT NULL,
    PRIMARY KEY (model, slice)
) WITHOUT ROWID;

-- `stored` is the wall time of the last prediction's arrival. `stage` is 0 while the pane takes
-- events, 1 once it is closed to them, and 2 once its rows are gone. layout.py names the values of
-- `lateness` and `hold`. `strays` counts scores outside 0 to 1, of a model with no threshold.
CREATE TABLE panes (
    id INTEGER PRIMARY KEY,
    start INTEGER NOT NULL,
    model INTEGER NOT NULL,
    predictions INTEGER NOT NULL,
    labelled INTEGER NOT NULL DEFAULT 0,
    newest REAL NOT NULL,
    stored REAL NOT NULL,
    stage INTEGER NOT NULL DEFAULT 0,
    lateness INTEGER NOT NULL DEFAULT 0,
    hold INTEGER NOT NULL DEFAULT 0,
    strays INTEGER NOT NULL DEFAULT 0,
    UNIQUE (start, model)
);
CREATE INDEX held_panes ON panes (hold, start) WHERE hold > 0;
CREATE INDEX panes_with_strays ON panes (model, start) WHERE strays > 0;

-- `row` is (pane's id << 32) + a serial number, so a pane's rows lie together with no index.
-- `record` is laid out as layout.RECORD.
CREATE TABLE predictions (
    row INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    model INTEGER NOT NULL,
    record BLOB NOT NULL
);

-- `hash` is the CRC-32 of an id in UTF-8, and `level` is 0 while it is recent; see index.py.
CREATE TABLE ids (level INTEGER, hash INTEGER, row INTEGER, PRIMARY KEY (level, hash, row)) WITHOUT ROWID;

-- `mark` is the label's time in microseconds * 2 + the label, 0 or 1.
CREATE TABLE labels (row INTEGER PRIMARY KEY, mark INTEGER NOT NULL);
CREATE TABLE waiting (id TEXT PRIMARY KEY, mark INTEGER NOT NULL, stored REAL NOT NULL) WITHOUT ROWID;
CREATE INDEX waiting_by_age ON waiting (mark);

-- A node's value is its states plus its tail; see layout.py. `changed`, `spoiled` and `built`
-- are ticks, the serial numbers of writes. While spoiled > built, the value must be recounted.
-- `rewrites` tells a builder whether another has been at the node since it looked.
CREATE TABLE nodes (
    node INTEGER PRIMARY KEY,
    changed INTEGER NOT NULL,
    spoiled INTEGER NOT NULL,
    built INTEGER NOT NULL DEFAULT 0,
    rewrites INTEGER NOT NULL DEFAULT 0,
    tail_bytes INTEGER NOT NULL,
    tail_chunks INTEGER NOT NULL
);

-- `n`, `weight` and `flagged` repeat what `state` holds, to be summed without decoding it.
CREATE TABLE states (
    node INTEGER NOT NULL,
    slice INTEGER NOT NULL,
    n INTEGER NOT NULL,
    weight REAL NOT NULL,
    flagged REAL,
    state BLOB NOT NULL,
    UNIQUE (node, slice)
);

CREATE TABLE tails (node INTEGER NOT NULL, tick INTEGER NOT NULL, records BLOB NOT NULL, UNIQUE (node, tick));

CREATE TABLE alerts (key TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;
