"""Everyday questions about bills, from the words to the answer. The pages' text is real, and the model is not."""

import re
from datetime import date

import pytest

from fakes import FakeEngine, FakePages, result_of
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.engines.protocol import Written
from hf_pulse.measuring.planning.planner import plan_for
from hf_pulse.measuring.reading.survey import PageSurvey

BILLS = {
    "a.png": ("Maple Market Ltd", "2018-03-22", "Bread 4.00\nCoffee 6.00", "Tax 1.00", "11.00", "Paid in cash"),
    "b.png": ("Best Buy Inc", "2018-04-02", "Cable 55.00", "Tax 5.00", "60.00", "VISA 1234"),
    "rent.png": ("Oak Lettings Ltd", "2018-04-30", "Monthly rent\nFlat 800.00", "Thank you", "800.00", "Transfer"),
    "d.png": ("Maple Market Ltd", "2019-01-15", "Soup 20.00\nCoffee 3.00", "Tax 2.00", "25.00", "Paid by card"),
    "e.png": ("Blue Heron Diner Inc", "2021-04-09", "Dinner 70.00", "Tip 9.00", "79.00", "Paid by card"),
}
TEXTS = {
    number: f"{shop}\nDate: {day}\n{items}\n{extra}\nTotal ${total}\n{paid}"
    for number, (shop, day, items, extra, total, paid) in enumerate(BILLS.values(), 1)
}


class Clerk(FakeEngine):
    """Copies the line that a question names, and sees nothing in a picture."""

    def check(self, question, subjects):
        return [-5.0] * len(subjects)

    def read(self, question, subjects, budget):
        label = re.search(r"the (\w+)", question)[1]
        texts = (getattr(subject, "text", "") for subject in subjects)
        found = (re.search(rf"(?im)^{label}:? (.*)" if label != "name" else "(.*)", text) for text in texts)
        return [Written(one[1] if one else "", 0.95, True) for one in found]


def answered(question, **more):
    asked = TextQuestion(range(1, len(BILLS) + 1), question=question, sources=list(BILLS), **more)
    return result_of(asked, Clerk(), pages=FakePages(TEXTS))


def cases(table):
    return [tuple(line.strip().split(" => ")) for line in table.strip().splitlines()]


@pytest.mark.parametrize(
    ("question", "answer"),
    cases(
        """
        How much did I spend? => $975.00
        What did I spend in all? => $975.00
        How much did I pay Maple Market altogether? => $36.00
        how much did i spend at maple market => $36.00
        What was my total at Best Buy? => $60.00
        Maple Market total? => $36.00
        How much have I paid to Oak Lettings? => $800.00
        How much was the rent? => $800.00
        How much did I spend on coffee? => $9.00
        How many of these receipts fall in the second quarter of 2018? => 2
        Have I ever paid cash for a bill over $60? => no
        What is the tax on the March Maple Market receipt? => $1.00
        Did I put anything on my card in March 2018? => no
        What was the largest bill of 2018? I just want the amount. => $800.00
        Did I use my card at all in 2019? => yes
        Apart from rent, is everything under $90? => yes
        Where did I make my biggest card payment? => Blue Heron Diner Inc
        2018 cost more than 2019, but by how much? => $846.00
        Maple Market accounts for what percentage of all the tax I paid? => 37.5%
        tax on Maple Market purchases, total => $3.00
        Are any of these dated on a Saturday or Sunday? => no
        List the two biggest bills, largest first => Image 3, Image 5
        What did I pay at Walmart? => none
        What did I spend at Best Buy and at Maple Market? => $96.00
        How much did I spend, excluding rent.png? => $175.00
        What is the total, rent aside? => None
        Total of all bills other than the rent => $175.00
        Sum everything but Best Buy and Oak Lettings => $115.00
        What did I spend, not including Maple Market? => $939.00
        How much did I spend, leaving out the most expensive bill? => $175.00
        What is the total of the first two receipts? => $71.00
        What do the last two bills add up to? => $104.00
        Add up b.png to d.png => $885.00
        What is the total of a.png and b.png? => $71.00
        What is the total on the second receipt? => $60.00
        How much did I spend in April 2018? => $860.00
        How much did I spend in April? => $939.00
        What did I spend in 2018? => $871.00
        What did I spend from March to April 2018? => $871.00
        What did I spend before April 15, 2018? => $71.00
        What have I spent since 2019? => $104.00
        How much did I spend on 2 April 2018? => $60.00
        What did I spend in Q2 2018? => $860.00
        What did I spend in 2018 or 2021? => $950.00
        What did I spend at Maple Market in 2019? => $25.00
        What did I spend everywhere but Best Buy? => $915.00
        Total of the non-rent bills => $175.00
        How much did I spend on everything except rent? => $175.00
        How much did I spend at shops other than Maple Market? => $939.00
        What's the difference between the Best Buy bill and the rent? => $740.00
        How much did the cable cost? => $55.00
        Who issued the latest bill? => Blue Heron Diner Inc
        Put these receipts in order of cost => Image 1, Image 4, Image 2, Image 5, Image 3
        By how much does the highest bill exceed the lowest? => $789.00
        What did I spend outside of 2018? => $104.00
        What's the total for March? => $11.00
        Which receipts are dated after 2020? => Image 5
        Which bills are not from 2018? => Image 4, Image 5
        Show me the April bills => Image 2, Image 3, Image 5
        How many receipts are from 2018? => 3
        How many receipts are there? => 5
        How many times did I shop at Maple Market? => 2
        How many bills did I get from Maple Market? => 2
        How many shops did I visit? => 4
        Which receipt is the earliest? => Image 1
        Which is the latest bill? => Image 5
        What is the date of the oldest receipt? => 2018-03-22
        When was my last purchase? => 2021-04-09
        When did I last shop at Maple Market? => 2019-01-15
        When was I at Best Buy? => 2018-04-02
        What is the total of the newest receipt? => $79.00
        How much was my first purchase? => $11.00
        What did I pay on my most recent visit to Maple Market? => $25.00
        When was the most expensive purchase? => 2018-04-30
        Which shop is the cheapest receipt from? => Maple Market Ltd
        Where did I shop most recently? => Blue Heron Diner Inc
        How many days are between the first and the last purchase? => 1114 days
        What is the highest total? => $800.00
        What is the second highest total? => $79.00
        What's the 2nd lowest amount? => $25.00
        Which receipt has the second-highest total? => Image 5
        How much was the cheapest bill? => $11.00
        What is the most I paid at Maple Market? => $25.00
        Which was the most expensive bill in 2018, apart from the rent? => Image 2
        What are the top 2 receipts? => Image 3, Image 5
        List the three cheapest bills => Image 1, Image 4, Image 2
        What is the sum of the two largest totals? => $879.00
        What is the average of the two most recent bills? => $52.00
        Sort the receipts by total => Image 1, Image 4, Image 2, Image 5, Image 3
        Order the bills from most to least expensive => Image 3, Image 5, Image 2, Image 4, Image 1
        Rank the receipts by amount => Image 3, Image 5, Image 2, Image 4, Image 1
        List the receipts by date, newest first => Image 5, Image 4, Image 3, Image 2, Image 1
        What is the difference between the highest and the lowest total? => $789.00
        What is the difference between the two highest totals? => $721.00
        How much more was the largest bill than the smallest? => $789.00
        How much more did I spend at Best Buy than at Maple Market? => $24.00
        How much more did I spend in 2018 than in 2019? => $846.00
        How much more expensive is b.png than a.png? => $49.00
        What is the difference between the totals of a.png and d.png? => $14.00
        What's the difference in total between a.png and d.png? => $14.00
        Did I spend more at Maple Market or Best Buy? => Best Buy
        Which is cheaper, b.png or e.png? => Image 2
        At which shop did I spend the most? => Oak Lettings Ltd
        Which store did I visit most often? => Maple Market Ltd
        Who did I pay the most? => Oak Lettings Ltd
        Which year was the cheapest? => 2019
        What was my most expensive month? => 2018-04
        What is the average total? => $195.00
        What do I spend per receipt on average? => $195.00
        What do I spend per year on average? => $325.00
        How much tax did I pay? => $8.00
        What is the average tip on receipts with a total over $50? => $9.00
        What is the total of the receipts with a tax over $1.50? => $85.00
        Which receipt has the highest tax? => Image 2
        Which receipts have a tip? => Image 5
        Which receipts are over $20 but under $70? => Image 2, Image 4
        Which are under $20 or over $500? => Image 1, Image 3
        Which receipts have a total of $60? => Image 2
        Which bills came to $60 or more? => Image 2, Image 3, Image 5
        Which receipts mention coffee? => Image 1, Image 4
        Which receipts have coffee on them? => Image 1, Image 4
        Which bills from Maple Market are over $20? => Image 4
        How much did I pay by card? => $164.00
        Is there a receipt from Best Buy? => yes
        Did I buy anything at Walmart? => no
        Are all receipts under $100? => no
        Are all the Maple Market bills under $30? => yes
        Were all the bills over $100 from Oak Lettings? => yes
        What is the median total? => $60.00
        What percentage of my spending was rent? => 82.1%
        What share of my 2018 spending went to Best Buy? => 6.9%
        What share went to Best Buy? => 6.2%
        What percentage of the receipts were paid by card? => 60.0%
        How much did I spend on Tuesdays? => $25.00
        Which bills are above average? => Image 3
        How many bills are below the median? => 2
        Did I spend more than $900 in total? => yes
        Did I spend over $900 in 2018? => no
        Is my average bill below $200? => yes
        Which shops did I spend more than $100 at? => Oak Lettings Ltd
        Which shops did I visit more than once? => Maple Market Ltd
        Do I have more than one receipt from Best Buy? => no
        Did I spend more at Maple Market than at Best Buy? => no
        Did I spend less in 2019 than in 2021? => yes
        Was b.png more expensive than a.png? => yes
        Were all of the 2018 receipts under $801? => yes
        How much VAT did I pay in 2018? => $6.00
        What did I spend before March? => none
        How much did I spend since January? => $104.00
        Which bills are cheaper than b.png? => Image 1, Image 4
        How many bills came after the Best Buy one? => 3
        Is the most expensive bill from 2018? => yes
        Was the newest Maple Market bill paid in cash? => no
        Who was my first payment of 2019 to? => Maple Market Ltd
        What do my two most recent purchases total? => $104.00
        How many days separate the Maple Market bills? => 299 days
        On average, how much do I spend each year? => $325.00
        What did the cable cost? => $55.00
        Is rent.png the largest? => yes
        Is anything over $900? => no
        Did I go to Maple Market more than once? => yes
        How many shops did I spend over $50 at? => 3
        Do I use card or cash more? => card
        Show me every receipt from 2018, cheapest first => Image 1, Image 2, Image 3
        Wie viel habe ich bar bezahlt? => $11.00
        Wie viel habe ich bei Maple Market ausgegeben? => $36.00
        ¿Cuánto gasté en abril de 2018? => $860.00
        """
    ),
)
def test_answers(question, answer):
    assert str(answered(question).answer) == answer


@pytest.mark.parametrize(
    ("question", "answer"),
    cases(
        """
        How much did I spend per year? => 2018: $871.00 | 2019: $25.00 | 2021: $79.00
        What was my monthly spending in 2018? => 2018-03: $11.00 | 2018-04: $860.00
        Total by shop in 2018, without the rent => Maple Market Ltd: $11.00 | Best Buy Inc: $60.00
        How much did I spend at each shop after 2018? => Maple Market Ltd: $25.00 | Blue Heron Diner Inc: $79.00
        Break my spending down by year. => 2018: $871.00 | 2019: $25.00 | 2021: $79.00
        How much did I spend at Maple Market vs Best Buy? => Maple Market: $36.00 | Best Buy: $60.00
        How much did I spend per quarter in 2018? => 2018-Q1: $11.00 | 2018-Q2: $860.00
        I need separate totals for 2018 and 2019. => 2018: $871.00 | 2019: $25.00
        How many receipts per year? => 2018: 3 | 2019: 1 | 2021: 1
        What is the average bill per year? => 2018: $290.33 | 2019: $25.00 | 2021: $79.00
        Group the receipts by year => 2018: Image 1, Image 2, Image 3 | 2019: Image 4 | 2021: Image 5
        What are my top two shops by spending? => Oak Lettings Ltd: $800.00 | Blue Heron Diner Inc: $79.00
        What is the total on each receipt from 2018? => Image 1: $11.00 | Image 2: $60.00 | Image 3: $800.00
        What is the date on each Maple Market receipt? => Image 1: 2018-03-22 | Image 4: 2019-01-15
        What is the largest bill in each year? => 2018: $800.00 | 2019: $25.00 | 2021: $79.00
        Give the tax and the total of each bill from 2019 => Image 4: $2.00; $25.00
        """
    ),
)
def test_tables(question, answer):
    result = answered(question)
    assert result.answer == answer.replace(" | ", "\n")
    assert len(result.rows) == answer.count("|") + 1


@pytest.mark.parametrize(
    ("question", "part"),
    cases(
        """
        How much did I spend before tax? => before
        How much did I spend without tax? => without
        How much did I spend on food? => food
        How much did I spend at Best Buy in 2018 and at Maple Market in 2019? => Best Buy
        Has my rent gone up? => gone up
        Were both Maple Market bills paid the same way? => the same
        What is the tax rate on my pre-tax total? => pre-tax
        How much did the Maple Market bill drop from 2018 to 2019? => drop from
        At which shop did I use two different payment methods? => two
        Does every receipt list tax? => cannot be checked
        Best Buy total minus Maple Market total? => minus
        What would the Blue Heron Diner bill have been without the tip? => without
        Which shop did I pay once by card and once in cash? => once by card
        Reconciling my card statement: which of these should be on it? => Reconciling
        What is the ratio of card to cash spending? => ratio
        How much did I spend on 03/04/2018? => 03/04/2018
        How much did I spend on soup and bread? => one item
        What do I still have to pay? => still
        How much did I spend in euros? => euros
        Which bills cost more than the average Best Buy bill? => more than
        How much did I spend before April? => several years
        Compare what I paid Best Buy in 2018 with what I paid Maple Market => Best Buy
        Are there two bills from the same shop? => two
        How many items did I buy at Best Buy? => items
        What is the highest and the lowest total? => highest
        Did my Maple Market bill get cheaper? => cheaper
        Wie viel habe ich im März mehr ausgegeben als im April? => März
        What is the running total by date? => running total
        What is the total on the ninth receipt? => not one of the 5
        How much would I have saved with a 10% discount? => 10%
        """
    ),
)
def test_what_cannot_be_run_is_named_and_gets_no_plan(question, part):
    planned = plan_for(
        TextQuestion(range(1, 6), question=question, sources=list(BILLS)), survey=PageSurvey(FakePages(TEXTS))
    )
    assert planned.plan is None
    assert part in planned.reason
    result = answered(question)
    assert (result.answer, part in result.notes[0]) == (None, True)


def test_a_follow_up_changes_the_shop_or_the_period():
    earlier = [("How much did I spend at Best Buy in 2018?", "$60.00")]
    assert answered("And at Maple Market?", earlier=earlier).answer == "$11.00"
    assert answered("What about 2019?", earlier=earlier).answer == "none"


def test_last_year_is_counted_from_today():
    plan = plan_for(TextQuestion([1, 2], question="What did I spend last year?")).plan
    assert [check.bound for check in plan.conditions] == [str(date.today().year - 1)]
