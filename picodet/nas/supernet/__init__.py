"""One model whose weights every child shares."""
