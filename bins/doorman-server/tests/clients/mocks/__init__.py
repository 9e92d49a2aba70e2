"""Strict stand-ins for the providers, written from their SDKs and documentation."""
