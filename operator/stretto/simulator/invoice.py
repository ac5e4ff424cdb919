"""What a simulated worker truly costs, whatever the core was told of prices."""

from stretto.core.billing import Meter, Tariff
from stretto.core.journal import WorkerRecord
from stretto.simulator.world import PoolTruth, factor_at


def invoiced(record: WorkerRecord, declared: Tariff, truth: PoolTruth, now: float) -> WorkerRecord:
    end = now if record.ended is None else record.ended
    if record.ready is None and end - record.requested >= declared.longest_billed_wait:
        return record._replace(cost=0.0)
    placed = end if record.ready is None else record.ready
    start = max(record.requested, placed - declared.longest_billed_wait)
    meter = Meter(declared.per_hour)
    tariff = declared._replace(per_hour=declared.per_hour * factor_at(truth.price_changes, start))
    for change in truth.price_changes:
        if start < change.at < end:
            meter = meter.marked(tariff, change.at - start)
            tariff = declared._replace(per_hour=declared.per_hour * change.factor)
    return record._replace(cost=meter.cost(tariff, end - start))
