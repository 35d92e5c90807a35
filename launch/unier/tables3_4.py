"""Tables 3 and 4: the search spaces, with each value that the search may try.

python -m launch.unier.tables3_4
"""

from jaxtutor.studies.benchmark.spaces import SPACES

if __name__ == "__main__":
    for method, space in SPACES.items():
        for setting, values in space.items():
            print(f"{method:14}{setting:44}{', '.join(map(str, values))}")
