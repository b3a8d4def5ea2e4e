"""Learners, planners and rules, behind one interface."""
