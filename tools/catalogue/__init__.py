"""Small models for the differential sweep, one file for each family of ops. A new file is found by itself.

`harness/models.py` has the vocabulary. A model that a release cannot save, or cannot run itself, is skipped there.
"""
