"""Measures each attempt, beside a control without memory."""
