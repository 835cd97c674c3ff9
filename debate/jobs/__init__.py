"""What a debate is for. A job owns its input, its rulings and its answer, and nothing else asks which job it is."""

from ..record import JobName
from .job import Job, standing
from .motion import Motion
from .review import Review

JOBS: dict[JobName, Job] = {job.name: job for job in (Review(), Motion())}

__all__ = ["JOBS", "Job", "standing"]
