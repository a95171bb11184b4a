"""The built-in templates, as they are read from their files."""

import pytest

from redraft.templates import DEFAULTS, Templates

# Stored runs record these. One that changes needs a migration, or those runs will not resume.
HASHES = {
    "dabench_instruction": "858ea997a66e59b7",
    "question_completion": "515281ee3d7b9c78",
    "question_instruction": "db82f91ac79e598e",
    "apps_instruction": "758badfeb2ecd595",
    "base_turn": "68c536e7c2dc38e7",
    "bigcodebench_complete": "16ffd496950c6225",
    "bigcodebench_instruct": "9c5d227e4dfdb919",
    "cell_ask": "5c969278ac1c78fd",
    "cell_changed": "986446be097ce210",
    "cell_feedback": "885e501632a03462",
    "cell_instruction": "f16bd086beeb96ee",
    "cell_output": "3531c12414c985bb",
    "cell_result": "d78724b4bdd4975b",
    "cell_session": "b75a8d8a1824edde",
    "cell_tool": "6600a3f9b3f64e74",
    "completion": "83a4ffcbaefe6d94",
    "cruxeval_instruction": "c1311759e575be80",
    "describe_instruction": "c9195c1a1d83fc62",
    "describe_order": "e04c958a218fa6f5",
    "described_instruction": "6ce18abba486e8aa",
    "ds1000_insertion_completion": "2bfded2458b97dbd",
    "ds1000_insertion_instruction": "363963a9eb7e3ac9",
    "ds1000_instruction": "68ec1e6e49269ee2",
    "execution": "db89b9ceeee3d54d",
    "failure": "7d78912519b396ce",
    "fix_completion": "28504d56dffed09a",
    "fix_instruction": "46cd126cb95b2a78",
    "fix_order": "7edb9157b950fe94",
    "function_instruction": "6543687c3ffb461b",
    "hint": "4822df1bf2496bab",
    "hint_again": "d682ad00e0e1e4be",
    "hint_request": "105e7c5eff2af1b5",
    "infill_instruction": "23c15643e5b204b6",
    "instruction": "d67cfafd658597c5",
    "livecodebench_instruction": "c3c9d7001a2c2c6a",
    "mercury_completion": "d9ac8e1bdb272e06",
    "mercury_instruction": "bf6b943283442abe",
    "one_line_completion": "99f52f29e16be05b",
    "one_line_instruction": "e2e813e7e3d6ebeb",
    "own_completion": "95ec55312f51d540",
    "own_edits": "808902996cedec2a",
    "own_instruction": "acc140ca3b7a9d48",
    "own_replacement": "fc09c5c43f848b5e",
    "pack_completion": "b26b15cb7779ff71",
    "pack_instruction": "12f4041a7301f016",
    "pal_completion": "b9f964870ea6813f",
    "pal_instruction": "a2c89d4b3b771e73",
    "rebuild_order": "cf7693e43c2cb5ec",
    "repair_completion": "a914770bfeef291f",
    "repair_instruction": "0ba9c1f6f253514e",
    "retry": "0617eeced699899b",
    "self_test": "1458051af84ec632",
    "self_test_request": "594972478acfb950",
    "single_message": "ab9feb5ff787a771",
    "summary_completion": "4dfb00bace44ac96",
    "summary_instruction": "cd5c346772a85b89",
    "translation_completion": "a3d1506564f70f7a",
    "translation_instruction": "9fafa1692d3ebe18",
    "wizard_completion": "cec912aa29e4d1dc",
}


def test_templates_keep_the_hashes_that_stored_runs_record():
    assert Templates().hashes(HASHES) == HASHES


@pytest.mark.parametrize("name", DEFAULTS)
def test_a_template_lists_every_variable_that_it_uses(name):
    assert Templates({name: DEFAULTS[name].text}).replaced == {name}
