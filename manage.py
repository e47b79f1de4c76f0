#!/usr/bin/env python
from volcano_web.cli import main

if __name__ == "__main__":
    main()
