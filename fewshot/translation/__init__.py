"""One model for several languages, tested on pairs that it never trained on. It needs the extra 'translation'."""
