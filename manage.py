#!/usr/bin/env python
from mapping_workbench.cli import main

if __name__ == "__main__":
    main()
