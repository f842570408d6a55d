"""`metrics.json`, of a run or of an evaluation."""

from dataclasses import dataclass, field

from plantnet.runs.records import FORMAT

HEADLINE = ("accuracy", "precision", "recall", "f1")


@dataclass(kw_only=True)
class ClassScores:
    """The first three are None for a class with no photo, which is not tested."""

    precision: float | None
    recall: float | None
    f1: float | None
    specificity: float
    photos: int


@dataclass(kw_only=True)
class GroupScores:
    """Plain accuracy, and macro averages over the classes that have photos."""

    accuracy: float
    precision: float
    recall: float
    f1: float
    specificity: float
    photos: int


@dataclass(kw_only=True)
class Shortcut:
    """How well something other than the plant tells the class."""

    cue: str  # size or border
    accuracy: float
    chance: float
    flagged: bool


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
    def not_tested(self) -> list[str]:
        return [name for name, scores in self.per_class.items() if not scores.photos]

    @property
    def chance(self) -> float:
        """The macro recall of guessing, or of always naming one class, however common it is."""
        tested = len(self.per_class) - len(self.not_tested)
        return 1 / (tested if tested > 1 else len(self.per_class))

    @property
    def at_chance(self) -> bool:
        """A high score on a handful of photos proves little, but it is not called a failure."""
        halfway = (self.chance + 1) / 2
        return self.intervals["recall"][0] <= self.chance and self.recall < halfway


@dataclass(kw_only=True)
class Metrics:
    format: int = FORMAT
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
class Change:
    """Accuracy on the same photos. Each figure is its value, then the limits of its interval."""

    photos: int
    before: tuple[float, float, float]
    after: tuple[float, float, float]
    difference: tuple[float, float, float]


@dataclass(kw_only=True)
class Adaptation:
    run: str  # the old run's name
    labelled: int
    familiar: bool = True  # whether enough classes had labels to vouch for the setting
    added_classes: list[str]
    unlabelled_classes: list[str]  # with no label from any new setting
    farm: Change  # on the labelled photos, each while it was held out
    home: Change  # on the first run's test photos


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
    shortcuts: list[Shortcut] | None = None  # None if nobody looked
    adaptation: Adaptation | None = None  # `val` is then of the new photos, cross-validated


@dataclass(kw_only=True)
class EvaluationMetrics(Metrics):
    test: Scores
    run: str
    training_copies_left_out: int
    another_setting: bool | None = None  # None if there is no telling
