import sys

from trajviz.cli import main

sys.exit(main())
