"""`metrics.json`, of a run or of an evaluation."""

from dataclasses import dataclass, field

HEADLINE = ("accuracy", "precision", "recall", "f1")


@dataclass(kw_only=True)
class ClassScores:
    precision: float
    recall: float
    f1: float
    specificity: float
    photos: int


@dataclass(kw_only=True)
class GroupScores(ClassScores):
    """Plain accuracy, and macro averages."""

    accuracy: float


@dataclass(kw_only=True)
class Answered:
    """The photos that are not flagged as uncertain."""

    share: float
    accuracy: float | None


@dataclass(kw_only=True)
class Scores(GroupScores):
    intervals: dict[str, tuple[float, float]]
    calibration_error: float
    per_class: dict[str, ClassScores]
    per_group: dict[str, GroupScores]
    confusion: list[list[int]]
    per_source: dict[str, GroupScores] = field(default_factory=dict)
    answered: Answered | None = None

    @property
    def at_chance(self) -> bool:
        """Whether always naming the commonest class might do as well."""
        commonest = max(scores.photos for scores in self.per_class.values())
        return self.intervals["accuracy"][0] <= commonest / self.photos


@dataclass(kw_only=True)
class Metrics:
    data: str
    classes: list[str]
    test: Scores | None
    val: Scores | None = None
    subject: str = ""  # the photos, by their folder's or data set's name

    @property
    def synthetic(self) -> bool:
        return self.data.startswith("synthetic")

    @property
    def held_out(self) -> Scores:
        """The test scores, or for a final fit those of validation."""
        scores = self.test or self.val
        assert scores is not None
        return scores


@dataclass(kw_only=True)
class PhotoCounts:
    train: int
    val: int
    test: int


@dataclass(kw_only=True)
class Timings:
    prepare_s: float = 0.0
    train_s: float = 0.0
    score_s: float = 0.0


@dataclass(kw_only=True)
class RunMetrics(Metrics):
    val: Scores
    split: str
    photos: PhotoCounts
    parameters: int
    test_digest: str
    versions: dict[str, str]
    hardware: dict[str, str | int] = field(default_factory=dict)
    timings: Timings = field(default_factory=Timings)


@dataclass(kw_only=True)
class EvaluationMetrics(Metrics):
    test: Scores
    run: str
    training_copies_left_out: int
    another_setting: bool | None = None  # None if there is no telling
