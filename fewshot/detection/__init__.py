"""Few-shot detection: a method classifies the regions of a frozen detector. It needs the extra 'detection'."""
