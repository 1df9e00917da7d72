"""Isolated places to run task code: one protocol, two back ends and the guest they share."""
