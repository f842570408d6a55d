import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from plantnet.field.blending import MOST_KEPT, farm_temperature, old_share
from plantnet.field.farm_head import Lesson, farm_head, only_class
from plantnet.field.suggesting import most_typical
from plantnet.models.discriminant import Moments, discriminant
from plantnet.scoring.calibration import best_temperature

CLASSES, WIDTH = 4, 20


class World:
    """Gaussian classes, which a farm shifts further than they lie apart."""

    def __init__(self, seed):
        self.random = torch.Generator().manual_seed(seed)
        self.means, self.shift = self.noise(CLASSES), 3 * self.noise(1)
        targets = torch.arange(400) % CLASSES
        self.home = Moments.of(self.means[targets] + self.noise(400), targets, CLASSES)
        self.old = discriminant(self.home.means, self.home.covariance, 0.4)

    def head(self, photos, targets, unlabelled):
        lesson = Lesson(photos, targets, unlabelled, CLASSES, only_class(targets, CLASSES))
        return farm_head(self.home, lesson, self.old)

    def noise(self, count):
        return torch.randn(count, WIDTH, generator=self.random)

    def farm(self, targets):
        return self.means[targets] + self.shift + self.noise(len(targets))


@pytest.mark.parametrize("count", [12, 200])  # fewer photos than values, and more
def test_the_discriminant_is_scikit_learns(count):
    world, targets = World(0), torch.arange(count) % CLASSES
    photos, others = world.farm(targets), world.farm(targets)
    moments = Moments.of(photos, targets, CLASSES)
    ours = discriminant(moments.means, moments.covariance, 0.3).logits(others).softmax(1)
    theirs = LinearDiscriminantAnalysis("lsqr", 0.3).fit(photos, targets).predict_proba(others)
    assert ours.numpy() == pytest.approx(theirs, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_a_class_with_no_label_moves_with_the_others(seed):
    world, targets = World(seed), torch.arange(15) % (CLASSES - 1)
    head = world.head(world.farm(targets), targets, world.noise(0))
    answers = head.logits(world.farm(torch.full([200], CLASSES - 1))).argmax(1)
    assert (answers == CLASSES - 1).float().mean() > 0.9


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("labels", [[0] * 6, [0, 1, 2, 3] * 3])
def test_unlabelled_photos_of_one_class_change_nothing(seed, labels):
    world, targets = World(seed), torch.tensor(labels)
    photos, plot = world.farm(targets), world.farm(torch.zeros(100, dtype=torch.long))
    alone, among = (world.head(photos, targets, others) for others in (plot[:0], plot))
    assert torch.equal(alone.weight, among.weight) and torch.equal(alone.bias, among.bias)


@pytest.mark.parametrize("seed", range(5))
def test_labels_of_one_class_cost_it_no_photo_anywhere(seed):
    world = World(seed)
    plot = world.farm(torch.zeros(2000, dtype=torch.long)) + 3 * world.noise(2000)
    target = int(world.old.logits(plot).argmax(1).bincount(minlength=CLASSES).argmin())
    head = world.head(plot[:10], torch.full([10], target), plot[10:100])
    before, after = (h.logits(plot).argmax(1) == target for h in (world.old, head))
    assert after[before].all() and after.sum() > before.sum()


def test_a_mostly_healthy_farms_few_disease_labels_count():
    assert only_class(torch.tensor([0] * 40 + [1, 2, 3]), CLASSES) is None
    assert only_class(torch.tensor([2] * 18 + [1, 1]), CLASSES) == 2


def test_every_fold_learns_as_the_whole_lesson_does():
    world, targets = World(0), torch.tensor([2] * 9 + [1])
    lesson = Lesson(world.farm(targets), targets, world.noise(0), CLASSES, favoured=2)
    for held_out in (torch.arange(10) == 0, targets == 2):
        head = farm_head(world.home, lesson.only(~held_out), world.old)
        assert torch.equal(head.weight, world.old.weight)


@pytest.mark.parametrize("seed", range(5))
def test_the_old_head_keeps_a_say_until_the_labels_rule_it_out(seed):
    world, targets = World(seed), torch.arange(400) % CLASSES
    truth = torch.eye(CLASSES)[targets]
    noises = (world.noise(400)[:, :CLASSES] for _ in range(3))
    good, as_good, blind = (scale * truth + next(noises) for scale in (2, 2, 0))
    assert old_share(good[:6], as_good[:6], targets[:6]) > 0.15
    assert old_share(blind, good, targets) == pytest.approx(MOST_KEPT, abs=0.02)
    assert old_share(good, blind, targets) < 0.15


def test_a_farms_temperature_leaves_that_at_home_as_mistakes_add_up():
    random = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(4000, 5, generator=random)
    targets = torch.multinomial(logits.softmax(1), 1, generator=random)[:, 0]
    assert farm_temperature(9 * logits, targets, at_home=2) == pytest.approx(9, rel=0.1)
    assert farm_temperature(9 * logits[:9], logits[:9].argmax(1), at_home=2) < 3


def test_typical_photos_cover_a_rare_kind_and_never_repeat():
    world, targets = World(0), torch.tensor([0] * 60 + [1] * 30 + [2] * 5)
    photos = 5 * world.means[targets] + world.noise(95)
    assert sorted(targets[most_typical(photos, 3)].tolist()) == [0, 1, 2]
    assert len(set(most_typical(photos[:2].repeat(5, 1), 6))) == 6


def test_the_temperature_undoes_overconfidence():
    random = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(4000, 5, generator=random)
    targets = torch.multinomial(logits.softmax(1), 1, generator=random)[:, 0]
    assert best_temperature(3 * logits, targets) == pytest.approx(3, rel=0.06)
