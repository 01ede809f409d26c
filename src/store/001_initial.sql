-- Ids are random hex. Times are RFC 3339 at a fixed width. Lists and variants are JSON.

CREATE TABLE plans (
    id               TEXT PRIMARY KEY,
    slug             TEXT NOT NULL UNIQUE,
    title            TEXT,
    intent           TEXT NOT NULL,
    status           TEXT NOT NULL,
    branch           TEXT,
    base_ref         TEXT,
    base_branch      TEXT,
    base_sha         TEXT,
    source           TEXT,
    type             TEXT,
    closed_decisions TEXT NOT NULL,
    notes            TEXT NOT NULL,
    imported_from    TEXT,
    chosen           INTEGER NOT NULL,
    needs_accept     INTEGER NOT NULL, -- its commands came from elsewhere
    shared           TEXT, -- its name on the remote, and the version last pushed or pulled
    created_at       TEXT NOT NULL,
    updated_at       TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX plans_chosen ON plans (id) WHERE chosen;
CREATE INDEX plans_open ON plans (id) WHERE status IN ('in_progress', 'accepted');

CREATE TABLE tickets (
    id                TEXT PRIMARY KEY,
    plan_id           TEXT NOT NULL REFERENCES plans DEFERRABLE INITIALLY DEFERRED,
    position          INTEGER NOT NULL,
    slug              TEXT NOT NULL,
    name              TEXT NOT NULL,
    detail            TEXT NOT NULL,
    status            TEXT NOT NULL,
    merged            INTEGER NOT NULL,
    skills            TEXT NOT NULL,
    stacks_on         TEXT NOT NULL,
    depends_on        TEXT, -- NULL: the previous ticket
    write_scope       TEXT NOT NULL,
    acceptance        TEXT NOT NULL,
    milestone         INTEGER NOT NULL,
    kind              TEXT NOT NULL,
    approval          TEXT NOT NULL,
    branch            TEXT,
    base_sha          TEXT, -- what the ticket's own commits sit on
    tip_sha           TEXT, -- the branch when last seen
    pushed_base_sha   TEXT,
    pushed_tip_sha    TEXT, -- the lease for the next push
    landed_at_sha     TEXT, -- the commit of trunk that has it
    landed_tip_sha    TEXT, -- a tip that is wholly in trunk, at which the branch may be deleted
    started_at        TEXT,
    pushed_at         TEXT,
    status_changed_at TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX tickets_plan ON tickets (plan_id, position);
CREATE INDEX tickets_branch ON tickets (branch) WHERE branch IS NOT NULL;

CREATE TABLE phases (
    id                 TEXT PRIMARY KEY,
    ticket_id          TEXT NOT NULL REFERENCES tickets DEFERRABLE INITIALLY DEFERRED,
    position           INTEGER NOT NULL,
    name               TEXT NOT NULL,
    detail             TEXT NOT NULL,
    status             TEXT NOT NULL,
    commit_sha         TEXT, -- a cache: the trailer, or the columns below, find it again
    commit_link        TEXT,
    commit_author_time INTEGER,
    commit_subject     TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX phases_ticket ON phases (ticket_id, position);

CREATE TABLE tasks (
    id       TEXT PRIMARY KEY,
    phase_id TEXT NOT NULL REFERENCES phases DEFERRABLE INITIALLY DEFERRED,
    position INTEGER NOT NULL,
    text     TEXT NOT NULL,
    detail   TEXT NOT NULL,
    status   TEXT NOT NULL,
    parallel INTEGER NOT NULL,
    optional INTEGER NOT NULL,
    depth    INTEGER NOT NULL,
    approval TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX tasks_phase ON tasks (phase_id, position);

-- The undo history.
CREATE TABLE operations (
    id      INTEGER PRIMARY KEY,
    at      TEXT NOT NULL,
    plan    TEXT NOT NULL, -- its slug at the time
    summary TEXT NOT NULL,
    state   TEXT NOT NULL,
    change  TEXT NOT NULL
) STRICT;
CREATE INDEX operations_undone ON operations (id) WHERE state = 'undone';

-- Work under way: the change being applied, and the rewrite that waits on a conflict.
CREATE TABLE journal (
    slot  TEXT PRIMARY KEY,
    entry TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Events that some hook has yet to hear of.
CREATE TABLE events (
    seq       INTEGER PRIMARY KEY,
    id        TEXT NOT NULL,
    event     TEXT NOT NULL,
    delivered TEXT NOT NULL, -- the hooks that have had it
    failure   TEXT
) STRICT;

CREATE TABLE trusted_hooks (
    name   TEXT PRIMARY KEY,
    digest TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Acceptance checks that have passed.
CREATE TABLE passes (
    tree       TEXT NOT NULL,
    check_json TEXT NOT NULL,
    at         TEXT NOT NULL,
    PRIMARY KEY (tree, check_json)
) STRICT, WITHOUT ROWID;

-- The last look at each ticket's review. No foreign key: it outlives an undo, for the redo.
CREATE TABLE reviews (
    ticket_id TEXT PRIMARY KEY,
    review    TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- What drafts, epics, shared plans and runs remember, as JSON. Undo leaves it alone.
CREATE TABLE records (
    shelf  TEXT NOT NULL,
    key    TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (shelf, key)
) STRICT, WITHOUT ROWID;
