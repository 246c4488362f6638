"""Shows every widget and the progress bar in IPython, and checks their outputs.

`python -m tests.support.views.show_all` needs no test tools, so it runs in any environment, such as Colab's.
"""

import IPython
import ipywidgets
from IPython.utils.capture import capture_output

from mmalab.notebook.progress import DELAY, WIDGET, ProgressBar
from tests.support.shell import fresh_shell
from tests.support.views.gallery import CELLS, SETUP


def main():
    with fresh_shell(pictures=True) as shell:
        shell.display_formatter.active_types = shell.display_formatter.format_types
        shell.run_cell(f"%load_ext mmalab\n{SETUP}").raise_error()
        for name, cell in CELLS.items():
            with capture_output() as shown:
                shell.run_cell(f"display({cell})").raise_error()
            assert [set(output.data) for output in shown.outputs] == [{WIDGET, "image/png", "text/plain"}], (
                name
            )
        with capture_output() as shown:
            bar = ProgressBar()
            bar(1, 4)
            bar.began -= DELAY
            bar(2, 4)
            assert shown.outputs[0].data[WIDGET]["model_id"] == bar.bar.model_id
            bar(4, 4)
    print(f"{len(CELLS)} widgets on IPython {IPython.__version__} and ipywidgets {ipywidgets.__version__}")


if __name__ == "__main__":
    main()
