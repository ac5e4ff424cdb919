"""Stages that go before others: who may, what it would gain them, and who makes way."""
