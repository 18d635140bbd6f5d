"""Faults on real servers, under hosts whose every number is recorded and checked."""
