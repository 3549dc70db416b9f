from mapping_workbench.cli import main

main()
