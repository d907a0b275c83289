"""Each paper's tables, figures and sentences."""

from biomedpy.report.papers import annealing, imbalance_chapter

PAPERS = (annealing.PAPER, imbalance_chapter.PAPER)
BASELINES = ("ffsa", "logreg")  # the Biomedtk paper's, else the simplest model; without both, the first engine
