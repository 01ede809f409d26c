-- 1 for a plan that `stack create` or `stack adopt` made, which nobody wrote.
ALTER TABLE plans ADD COLUMN implicit INTEGER NOT NULL DEFAULT 0;

-- The branch's name on the remote, if it was renamed here after a push.
ALTER TABLE tickets ADD COLUMN pushed_as TEXT;

-- 1 for a ticket whose branch only follows the remote's.
ALTER TABLE tickets ADD COLUMN frozen INTEGER NOT NULL DEFAULT 0;
