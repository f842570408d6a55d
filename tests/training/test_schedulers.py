import io

import pytest
import torch

from plantnet.training import schedulers as s

POLICIES = [s.StepDecay, s.ExponentialDecay, s.CosineDecay, s.SineDecay, s.ProposedDecay]


def make(policy, epochs=50, steps=1, **options):
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    return policy(optimizer, epochs, steps, **options)


def rates(scheduler, count):
    seen = []
    for _ in range(count):
        seen.append(scheduler.optimizer.param_groups[0]["lr"])
        scheduler.optimizer.step()
        scheduler.step()
    return seen


# At epochs 0, 10, 25 and 49 of 50, worked out from the equations with bc.
@pytest.mark.parametrize(
    ("policy", "options", "expected"),
    [
        (s.StepDecay, {}, [1.000000, 0.500000, 0.250000, 0.062500]),
        (
            s.StepDecay,
            {"drop": 0.1, "epochs_per_drop": 20},
            [1.000000, 1.000000, 0.100000, 0.010000],
        ),
        (s.ExponentialDecay, {}, [1.000000, 0.367879, 0.082085, 0.007447]),
        (s.CosineDecay, {}, [1.000000, 0.905463, 0.505000, 0.010977]),
        (s.CosineDecay, {"restarts": 1}, [1.000000, 0.657963, 1.000000, 0.013903]),
        (s.SineDecay, {}, [1.500000, 1.346176, 0.835463, 0.547000]),
        (s.ProposedDecay, {}, [1.500000, 1.312325, 0.960126, 0.674507]),
        (s.ProposedDecay, {"damp": "all"}, [1.500000, 0.738797, 0.186417, 0.028918]),
    ],
)
def test_rates_equal_the_equations(policy, options, expected):
    seen = rates(make(policy, **options), 50)
    assert [seen[epoch] for epoch in (0, 10, 25, 49)] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("policy", POLICIES)
def test_a_short_run_has_the_shape_of_a_long_one(policy):
    assert rates(make(policy, 8, 25), 200) == pytest.approx(rates(make(policy, 50, 4), 200))


@pytest.mark.parametrize("policy", POLICIES)
def test_per_epoch_holds_the_rate(policy):
    held = rates(make(policy, 10, 3, per_epoch=True), 30)
    assert held == [rate for rate in rates(make(policy, 10), 10) for _ in range(3)]


@pytest.mark.parametrize("policy", POLICIES)
def test_a_restored_scheduler_goes_on_unchanged(policy):
    first, second, saved = make(policy, 10, 3), make(policy, 10, 3), io.BytesIO()
    rates(first, 13)
    torch.save([first.optimizer.state_dict(), first.state_dict()], saved)
    optimizer, scheduler = torch.load(io.BytesIO(saved.getvalue()), weights_only=True)
    second.optimizer.load_state_dict(optimizer)
    second.load_state_dict(scheduler)
    assert rates(second, 17) == rates(first, 17)


def test_without_damping_the_proposed_policy_is_equation_4():
    assert rates(make(s.ProposedDecay, gamma=0), 50) == rates(make(s.SineDecay), 50)


def test_the_rate_never_falls_below_the_floor():
    assert min(rates(make(s.SineDecay, alpha=3, min_lr=1e-5), 50)) == 1e-5
