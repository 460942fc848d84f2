-- Spreads buildprof's history over the cluster that remote_servers calls "buildprof". Run it once on
-- every node, after clickhouse.sql and in the same database. What a node holds already stays there.

RENAME TABLE
    buildprof_v1_recordings TO buildprof_v1_recordings_shard,
    buildprof_v1_changes TO buildprof_v1_changes_shard;

-- Copies of a row go to one shard, where FINAL can see that they are copies.
CREATE TABLE buildprof_v1_recordings AS buildprof_v1_recordings_shard
ENGINE = Distributed(buildprof, currentDatabase(), buildprof_v1_recordings_shard, cityHash64(id));

CREATE TABLE buildprof_v1_changes AS buildprof_v1_changes_shard
ENGINE = Distributed(buildprof, currentDatabase(), buildprof_v1_changes_shard, cityHash64(build));
