from textons.cli import main

main(prog_name="textons")
