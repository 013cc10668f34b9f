"""A core whose lanes sweep over weights in a memory."""
