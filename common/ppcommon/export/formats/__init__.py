"""Writers: each turns a graph's nodes, one by one, into a format's own."""
