"""The paper's figures and claims, from this code."""
