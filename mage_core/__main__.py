from mage_core.cli import main

main()
