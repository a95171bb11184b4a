"""Learns which tests a project's own command was seen to pass, whatever its runner."""

from redraft.suites.projects.reports.preparing import Asking, asking
from redraft.suites.projects.reports.reading import read_report
from redraft.suites.projects.reports.results import Report, TestResult

__all__ = ["Asking", "Report", "TestResult", "asking", "read_report"]
