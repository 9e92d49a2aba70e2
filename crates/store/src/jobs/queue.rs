use async_trait::async_trait;
use doorman_core::StoreError;
use doorman_core::jobs::{
    Job, JobId, JobOrder, JobQuery, JobState, Jobs, Part, Subject, Update, WaveId,
};
use jiff::Timestamp;
use sqlx::{Row, SqliteConnection, query, query_scalar};

use super::rows::{self, ms, read_all, text};
use super::{Builder, ROWS_IN_A_STATEMENT, forget, orders, push_list};
use crate::{SqliteStore, failed};

/// It hops from lane to lane in the index, so a long lane costs no more than a short one.
const DUE_LANES: &str = "WITH RECURSIVE lanes (name) AS (
        SELECT MIN(lane) FROM jobs WHERE state = 'queued'
        UNION ALL
        SELECT (SELECT MIN(lane) FROM jobs WHERE state = 'queued' AND lane > name) FROM lanes WHERE name IS NOT NULL
    )
    SELECT name FROM lanes
    JOIN jobs ON jobs.id = (SELECT id FROM jobs WHERE state = 'queued' AND lane = name AND due_at <= $1 LIMIT 1)
    WHERE NOT EXISTS (SELECT 1 FROM batches WHERE batches.id = jobs.batch_id AND batches.state = 'loading')";

#[async_trait]
impl Jobs for SqliteStore {
    async fn add_jobs(&self, jobs: &[(Job, Vec<u8>)]) -> Result<(), StoreError> {
        self.check_room()?;
        let mut transaction = self.pool.begin().await.map_err(failed)?;
        for jobs in jobs.chunks(ROWS_IN_A_STATEMENT) {
            let mut insert = Builder::new(
                "INSERT INTO jobs (id, module, lane, batch_id, label, about, created_at, patience, deadline, announce_at, due_at, request_id) ",
            );
            insert.push_values(jobs, |mut row, (job, _)| {
                row.push_bind(job.id.to_string())
                    .push_bind(job.module.as_str())
                    .push_bind(&job.lane)
                    .push_bind(text(job.batch_id))
                    .push_bind(&job.label)
                    .push_bind(&job.about)
                    .push_bind(ms(job.created_at))
                    .push_bind(ms(job.deadline) - ms(job.created_at))
                    .push_bind(ms(job.deadline))
                    .push_bind(job.announce_at.map(ms))
                    .push_bind(ms(job.progress.due_at))
                    .push_bind(job.progress.request_id.to_string());
            });
            run(insert, jobs.len(), &mut transaction).await?;
            let requests = jobs.iter().map(|(job, sealed)| (job.id, Part::Request, &sealed[..]));
            keep_parts(requests.collect(), &mut transaction).await?;
        }
        transaction.commit().await.map_err(failed)
    }

    async fn lanes(&self, now: Timestamp) -> Result<Vec<String>, StoreError> {
        query_scalar(DUE_LANES).bind(ms(now)).fetch_all(&self.pool).await.map_err(failed)
    }

    async fn lease(&self, lane: &str, most: usize, now: Timestamp) -> Result<Vec<Job>, StoreError> {
        let lease = query(
            "UPDATE jobs SET state = 'running' WHERE id IN
             (SELECT id FROM jobs WHERE state = 'queued' AND lane = $1 AND due_at <= $2 ORDER BY id LIMIT $3)
             RETURNING *",
        );
        let leased = lease.bind(lane).bind(ms(now)).bind(most as i64).fetch_all(&self.pool).await;
        let mut jobs = read_all(leased, rows::job)?;
        jobs.sort_by_key(|job| job.id);
        Ok(jobs)
    }

    async fn update_jobs(&self, updates: &[Update], now: Timestamp) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await.map_err(failed)?;
        for updates in updates.chunks(ROWS_IN_A_STATEMENT) {
            run(progress(updates, now), updates.len(), &mut transaction).await?;
            let outdated = |part, is_outdated: fn(JobState) -> bool| {
                let of_jobs = updates.iter().filter(move |one| is_outdated(one.progress.state));
                (part, of_jobs.map(|one| one.id).collect::<Vec<_>>())
            };
            for (part, ids) in [
                outdated(Part::Ticket, |state| state != JobState::Submitted),
                outdated(Part::Request, |state| state == JobState::Completed),
            ] {
                let mut delete = Builder::new("DELETE FROM job_parts WHERE part = ");
                push_list(delete.push_bind(part.as_str()).push(" AND job_id IN "), &ids);
                run(delete, ids.len(), &mut transaction).await?;
            }
            let parts = updates.iter().filter_map(|Update { id, part, .. }| {
                part.as_ref().map(|(part, sealed)| (*id, *part, &sealed[..]))
            });
            keep_parts(parts.collect(), &mut transaction).await?;
        }
        transaction.commit().await.map_err(failed)
    }

    async fn take_back(&self, now: Timestamp) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await.map_err(failed)?;
        for statement in [
            "UPDATE jobs SET state = CASE WHEN is_cancelling THEN 'cancelled' ELSE 'queued' END,
             ended_at = CASE WHEN is_cancelling THEN $1 END WHERE state = 'running'",
            "UPDATE batches SET expires_at = $1 WHERE state = 'loading'",
            "UPDATE files SET expires_at = $1 WHERE source = 'arriving'",
        ] {
            query(statement).bind(ms(now)).execute(&mut *transaction).await.map_err(failed)?;
        }
        transaction.commit().await.map_err(failed)
    }

    async fn jobs(&self, wanted: JobQuery<'_>, most: usize) -> Result<Vec<Job>, StoreError> {
        let mut select = selection(wanted);
        let select = select.push(" LIMIT ").push_bind(most as i64).build();
        let is_usual = !matches!(wanted, JobQuery::Ids(ids) if !ids.len().is_power_of_two());
        read_all(select.persistent(is_usual).fetch_all(&self.pool).await, rows::job)
    }

    async fn parts(
        &self,
        ids: &[JobId],
        part: Part,
        most_bytes: usize,
    ) -> Result<Vec<(JobId, Vec<u8>)>, StoreError> {
        let mut select = Builder::new(
            "SELECT job_id, sealed FROM (SELECT job_id, part, SUM(bytes) OVER (ORDER BY job_id) - bytes AS bytes_before
             FROM job_parts WHERE part = ",
        );
        push_list(select.push_bind(part.as_str()).push(" AND job_id IN "), ids);
        select.push(") AS sized CROSS JOIN job_parts USING (job_id, part) WHERE bytes_before < ");
        let select = select.push_bind(i64::try_from(most_bytes).unwrap_or(i64::MAX)).build();
        let found = select.persistent(ids.len().is_power_of_two()).fetch_all(&self.pool).await;
        let mut found = read_all(found, |row| Ok((rows::parsed(row, "job_id")?, row.try_get(1)?)))?;
        found.sort_by_key(|(id, _)| *id);
        Ok(found)
    }

    async fn order_jobs(&self, order: JobOrder, now: Timestamp) -> Result<bool, StoreError> {
        let mut transaction = self.pool.begin().await.map_err(failed)?;
        let (change, consequences) = orders::statements(order, now);
        if change.execute(&mut *transaction).await.map_err(failed)?.rows_affected() == 0 {
            return Ok(false);
        }
        for statement in consequences {
            statement.execute(&mut *transaction).await.map_err(failed)?;
        }
        transaction.commit().await.map(|()| true).map_err(failed)
    }

    async fn announce_at(&self, subject: Subject, at: Option<Timestamp>) -> Result<(), StoreError> {
        let update = query(match subject {
            Subject::Job(_) => {
                "UPDATE jobs SET announce_at = $1 WHERE id = $2 AND ended_at IS NOT NULL"
            }
            Subject::Batch(_) => {
                "UPDATE batches SET announce_at = $1 WHERE id = $2 AND ended_at IS NOT NULL"
            }
        });
        let update = update.bind(at.map(ms)).bind(subject.to_string());
        update.execute(&self.pool).await.map(drop).map_err(failed)
    }

    async fn keep_wave(&self, id: WaveId, json: Option<&str>) -> Result<(), StoreError> {
        let statement = match json {
            Some(json) => {
                query("INSERT INTO waves VALUES ($2, $1) ON CONFLICT (id) DO UPDATE SET terms = $1")
                    .bind(json)
            }
            None => query("DELETE FROM waves WHERE id = $1"),
        };
        statement.bind(id.to_string()).execute(&self.pool).await.map(drop).map_err(failed)
    }

    async fn note_wave(&self, id: WaveId, note: Option<&str>) -> Result<(), StoreError> {
        let statement = query("UPDATE jobs SET note = $1 WHERE wave_id = $2").bind(note);
        statement.bind(id.to_string()).execute(&self.pool).await.map(drop).map_err(failed)
    }

    async fn waves(&self) -> Result<Vec<String>, StoreError> {
        query_scalar("SELECT terms FROM waves ORDER BY id")
            .fetch_all(&self.pool)
            .await
            .map_err(failed)
    }

    async fn forget(&self, now: Timestamp, ended_before: Timestamp) -> Result<bool, StoreError> {
        forget::a_little(&self.pool, now, ended_before).await.map_err(failed)
    }
}

/// Runs a statement that has `rows` rows. Only the usual sizes are worth keeping prepared.
async fn run(
    mut statement: Builder,
    rows: usize,
    on: &mut SqliteConnection,
) -> Result<(), StoreError> {
    if rows > 0 {
        let statement = statement.build().persistent(rows.is_power_of_two());
        statement.execute(on).await.map_err(failed)?;
    }
    Ok(())
}

async fn keep_parts(
    parts: Vec<(JobId, Part, &[u8])>,
    on: &mut SqliteConnection,
) -> Result<(), StoreError> {
    let mut insert = Builder::new("INSERT INTO job_parts ");
    if !parts.is_empty() {
        insert.push_values(&parts, |mut row, (id, part, sealed)| {
            row.push_bind(id.to_string())
                .push_bind(part.as_str())
                .push_bind(sealed.len() as i64)
                .push_bind(sealed);
        });
    }
    insert.push(" ON CONFLICT (job_id, part) DO UPDATE SET bytes = excluded.bytes, sealed = excluded.sealed");
    run(insert, parts.len(), on).await
}

fn progress(updates: &[Update], now: Timestamp) -> Builder {
    let mut update = Builder::new(
        "UPDATE jobs SET failures = column3, due_at = column4, wave_id = column6, request_id = column7,
         cost_usd = column8, note = column9, record = column10,
         state = CASE WHEN is_cancelling AND column2 = 'queued' THEN 'cancelled' ELSE column2 END,
         ended_at = CASE WHEN is_cancelling AND column2 = 'queued' THEN ",
    );
    update.push_bind(ms(now)).push(" ELSE column5 END FROM (");
    update.push_values(updates, |mut row, Update { id, progress, .. }| {
        row.push_bind(id.to_string())
            .push_bind(progress.state.as_str())
            .push_bind(progress.failures)
            .push_bind(ms(progress.due_at))
            .push_bind(progress.ended_at.map(ms))
            .push_bind(text(progress.wave_id))
            .push_bind(progress.request_id.to_string())
            .push_bind(progress.cost_usd.to_string())
            .push_bind(&progress.note)
            .push_bind(&progress.record);
    });
    update.push(") AS changed WHERE jobs.id = column1");
    update
}

fn selection(wanted: JobQuery<'_>) -> Builder {
    let mut select = Builder::new("SELECT * FROM jobs WHERE ");
    let mut order = " ORDER BY id";
    match wanted {
        JobQuery::Ids(ids) => push_list(select.push("id IN "), ids),
        JobQuery::Alone(page, state) => {
            select.push("batch_id IS NULL");
            super::batches::push_page(&mut select, page);
            state.map(|state| select.push(" AND state = ").push_bind(state.as_str()));
            order = " ORDER BY id DESC";
        }
        JobQuery::InBatch(batch, state, after) => {
            select.push("batch_id = ").push_bind(batch.to_string());
            select.push(" AND state = ").push_bind(state.as_str());
            select.push(" AND id > ").push_bind(text(after).unwrap_or_default());
        }
        JobQuery::InWave(wave) => _ = select.push("wave_id = ").push_bind(wave.to_string()),
        JobQuery::WantedInWave(wave) => {
            select.push("NOT is_cancelling AND wave_id = ").push_bind(wave.to_string());
        }
        JobQuery::Cancelling => _ = select.push("state = 'running' AND is_cancelling = TRUE"),
        JobQuery::Unannounced(now) => {
            select.push("ended_at IS NOT NULL AND announce_at <= ").push_bind(ms(now));
            order = " ORDER BY announce_at";
        }
    }
    select.push(order);
    select
}
