"""The paper's table: each reward's correlation with the IMM return. It trains no policy.

python -m launch.screen_paper.correlations
"""

from launch.screen_paper.frame import launch
lazy from jaxtutor.studies import screen

if __name__ == "__main__":
    # Named inside a function, so that --help does not import the study.
    launch("correlations", lambda config, out: screen.correlations(config, out))
