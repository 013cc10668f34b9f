"""Puts register stages into any block without registers or loops, where its estimated arrival times call for them."""
