"""The desk: web pages over the store, where people submit proposals and decide on them."""
