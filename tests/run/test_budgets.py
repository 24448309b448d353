import pytest

from tests.support.lab import passing


def spends(*amounts):
    return "; ".join(
        f"""echo '{{"cost_usd": {each}}}' >> "$HARNESS_USAGE_PATH" """ for each in amounts
    )


def test_reported_spending_is_summed_and_may_reach_the_limit(any_lab):
    record = any_lab.run_task(**passing(spends(0.1, 0.2)), labels={"Cost USD": "$0.30"})

    assert (record["cost"]["usd"], record["limits"]["not_enforced"]) == (0.3, [])


@pytest.mark.parametrize("then", ["sleep 900", "true"], ids=["while it runs", "as it exits"])
def test_an_engine_that_goes_over_its_budget_is_stopped(any_lab, then):
    record = any_lab.run_task(**passing(f"{spends(4, 2)}; {then}"), code=1)

    assert (record["outcome"], record["ended_by"], record["cost"]["usd"]) == ("FAIL", "budget", 6)


def test_a_report_that_cannot_be_read_takes_nothing_back_and_is_recorded(lab):
    record = lab.run_task(**passing(spends(3, -3, "NaN", '"1"')))

    assert (record["cost"]["usd"], record["cost"]["unreadable_reports"]) == (3, 3)
    assert record["limits"]["not_enforced"] == ["cost_usd"]


def test_a_finished_task_counts_at_what_it_reported(lab):
    lab.set_policy(total_cost_usd=7)
    for name in ("A", "B", "C"):
        lab.publish(name, **passing(spends(2)))

    assert "$4 of the total_cost_usd of $7" in lab.run_worker(code=2).said
    assert lab.launches == ["A", "B"]


def test_an_unfinished_task_counts_at_its_limit(lab):
    lab.set_policy(total_cost_usd=7)
    lab.publish("A", "touch $OUTSIDE/ready; sleep 900")
    lab.start_engine()
    lab.publish("B")
    lab.publish("C", **passing(), labels={"Cost USD": "2"})

    lab.run_worker(HARNESS_STATE_DIR=str(lab.folder / "elsewhere"))

    assert lab.launches == ["A", "C"]


def test_gpu_hours_end_a_run_before_its_wall_time(lab):
    lab.set_policy(gpu_hours=2 / 3600)
    lab.environment["CUDA_VISIBLE_DEVICES"] = "3,5,7"

    record = lab.run_task(
        "echo $CUDA_VISIBLE_DEVICES > reports/gpus; sleep 900", labels={"GPUs": "2"}, code=1
    )

    assert (record["ended_by"], lab.delivered("reports/gpus")) == ("budget", "3,5")
    assert record["cost"]["gpu_hours"] == pytest.approx(
        2 * record["engine"]["seconds"] / 3600, abs=1e-6
    )


def test_gpu_hours_are_not_enforced_for_a_task_that_names_no_gpus(lab):
    lab.set_policy(gpu_hours=1)

    record = lab.run_task(**passing())

    assert record["cost"]["gpu_hours"] is None
    assert "gpu_hours" in record["limits"]["not_enforced"]


@pytest.mark.parametrize(
    ("budget", "attempts", "limit"),
    [(1, None, "failure_budget of FIRST"), (5, 1, "repair_attempts")],
)
def test_repairs_stop_at_the_first_tasks_budget_or_the_policys(lab, budget, attempts, limit):
    lab.set_policy(repair_attempts=attempts)
    repair = {"autonomy": "AUTO_REPAIR", "failure_budget": 99}
    lab.run_task("false", task_id="FIRST", failure_budget=budget, code=1)
    lab.run_task("false", task_id="SECOND", labels={"Retry of": "FIRST"}, **repair, code=1)
    lab.publish("THIRD", labels={"Retry of": "SECOND"}, **repair)

    assert limit in lab.run_worker(code=2).said
    assert limit in lab.harness("retry", "SECOND", code=2).said
    lab.harness("retry", "SECOND", "--autonomy", "auto_continue")
