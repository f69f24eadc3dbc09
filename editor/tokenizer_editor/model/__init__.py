"""Validated shapes and pure logic. No I/O."""
