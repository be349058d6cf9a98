"""Seeded demo scenes, so that the study runs with no data. They are read like any VOC folder."""
