"""The job that regroups more claims than one write should. Each step leaves every slot reconciled."""

from hitherto.core.jobs.job import Job
from hitherto.core.memory.regrouping import Regrouping, stored_under
from hitherto.core.memory.settle import settle
from hitherto_sql.names import ChangeKind


async def step(job: Job[Regrouping]) -> None:
    async with job.write() as write:
        cursor, is_open = job.cursor, write.branch.status_at(write.now) == "open"
        states, more = await stored_under(write, cursor.keys, cursor.after) if is_open else ([], False)
        await settle(write, [], doubted=states)
        job.done += len(states)
        if more:
            cursor.after = states[-1].item_id
            return
        for span in write.space.usage.regrouped:
            if span.job_id == job.job_id:
                span.until = write.revision
        write.announce(ChangeKind.CONTEXT_INVALIDATED)
        job.finish()
