import sys

from fleet.client.main import main

sys.exit(main())
