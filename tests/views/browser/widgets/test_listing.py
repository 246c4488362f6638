"""The listing widget."""

from playwright.sync_api import expect

TILE = "import mmalab as ml; from mmalab.launch.compile.without_volta import TILE; source = TILE.read_text()"


def test_the_listing_links_its_panes_and_compiles_for_another_chip(lab):
    view = lab.widget(f"{TILE}\nml.Kernel(source + '// <img src=x>', 'tile<half>').sass('v100')")
    expect(view.locator(".SASS .related")).to_have_count(8)
    expect(view.locator(".SASS .related").first).to_be_in_viewport()
    expect(view.locator(".CUDA .count b")).to_have_text("8")
    expect(view.locator(".PTX .related")).to_contain_text("wmma.mma")
    expect(view.locator(".CUDA .code").last).to_contain_text("<img src=x>")
    view.get_by_text("store_matrix_sync").click()
    expect(view.locator(".SASS .related")).to_contain_text("STG")
    lab.page.keyboard.press("ArrowUp")
    expect(view.get_by_role("status")).to_contain_text("Line 13 became 1 line of PTX, and 8 instructions")
    view.get_by_label("compile for").select_option("sm_75 (T4, Turing)")
    expect(view.locator(".ml-title")).to_contain_text("4 HMMA.1688.F16")
    expect(view.get_by_role("group", name="CUDA")).to_be_focused()  # though the pane is a new one


def test_the_listing_shows_why_a_chip_refuses(lab):
    source = '__global__ void k() { asm volatile("cp.async.commit_group;"); }'
    view = lab.widget(f"import mmalab as ml; ml.Kernel({source!r}).sass('a100')")
    view.get_by_label("compile for").select_option("sm_75 (T4, Turing)")
    expect(view.get_by_role("alert")).to_contain_text("sm_80")
    expect(view.locator(".panes")).to_be_hidden()
    view.get_by_label("compile for").select_option("sm_80 (A100, Ampere)")
    expect(view.locator(".panes")).to_be_visible()
